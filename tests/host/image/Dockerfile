# A server with systemd, SSH, PHP and Laravel's libraries. The app itself is copied in by `Server.deploy`.
ARG BASE
FROM ${BASE}
# Empty: Laravel from the distribution. A major version: Laravel and Horizon from Composer.
ARG COMPOSER_LARAVEL=
COPY . /opt/test-host/
RUN sh /opt/test-host/provision.sh
ENV container=docker LANG=C.UTF-8
STOPSIGNAL SIGRTMIN+3
CMD ["/opt/test-host/boot.sh"]
