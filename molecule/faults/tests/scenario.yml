---
# The tests start servers of their own, which they reboot.
deploy: []
