# $RECEIVER takes messages. $FLAKY is down until the store has been frozen.
route:
  receiver: team
  group_by: [project, notice]
  group_wait: 10ms
  group_interval: 100ms
  repeat_interval: 100y
  routes:
    - {matchers: ['kind=~"repeat|test|digest"'], receiver: once, group_by: ['...']}
    - {matchers: ['team="night"'], receiver: flaky, group_by: ['...'], continue: true}
    - {receiver: each, group_by: ['...'], continue: true}
    - {receiver: team}
receivers:
  - {name: team, webhook_configs: [{url: $RECEIVER/team}]}
  - {name: each, webhook_configs: [{url: $RECEIVER/each}]}
  - {name: once, webhook_configs: [{url: $RECEIVER/once, send_resolved: false}]}
  - {name: flaky, webhook_configs: [{url: $FLAKY/flaky}]}
