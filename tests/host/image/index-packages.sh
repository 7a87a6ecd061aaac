#!/bin/sh
# Indexes the offline apt repository under new file names, as a mirror does when packages are superseded.
set -eu
cd /var/local/packages
pool=pool-$(date +%s%N)
mv pool* "$pool"
apt-ftparchive packages "$pool" > Packages
apt-ftparchive release . > ../Release
mv ../Release Release
