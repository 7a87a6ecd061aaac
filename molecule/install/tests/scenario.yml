---
# The collection installed away from the checkout, beside nothing but ansible-core.
deploy:
  - name: shop
  - name: blog
