<?xml version="1.0"?>
<ruleset name="stoker.laravel">
    <rule ref="PSR12"/>
    <arg name="extensions" value="php"/>
    <file>roles/queue_workers/files/guard</file>
    <file>plugins/plugin_utils/php</file>
    <file>tests/host/once-app</file>
    <file>tests/host/soak-app</file>
    <file>tests/unit/guard</file>
    <!-- These are in Laravel's style. Take a file off the list when you rewrite it. -->
    <exclude-pattern>/guard/(Backlog|Horizon|Memory|hooks|load|signals|ini/trial)\.php$</exclude-pattern>
    <exclude-pattern>/php/(boot|config|failed_jobs|failer|jobs|pauses|queues|stores)\.php$</exclude-pattern>
</ruleset>
