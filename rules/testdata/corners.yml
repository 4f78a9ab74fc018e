# Where two parts of the rule language meet.
tests:
  - name: a retake that recovers and breaches again is not held back by the cooldown of its own alert
    config: {rules: [{alert: F, when: failures > 0, cooldown: 4h}]}
    defaults: {subject: bot, run: r1, case: a}
    steps:
      - {at: 1h, results: [{pass: false}], firing: [{rule: F}]}
      - {at: 2h, results: [{pass: true}], recovered: [{rule: F}]}
      - {at: 3h, results: [{pass: false}], firing: [{rule: F}]}

  - name: an alert that a retake undid starts no cooldown
    config: {rules: [{alert: F, when: failures > 0, cooldown: 4h}]}
    defaults: {subject: bot, case: a}
    steps:
      - {at: 1h, results: [{run: r1, pass: false}], firing: [{rule: F}]}
      - {at: 2h, results: [{run: r1, pass: true}], recovered: [{rule: F}]}
      - {at: 3h, results: [{run: r2, pass: false}], firing: [{rule: F}]}

  - name: a retake that undoes a recovery fires again in spite of the cooldown
    config: {rules: [{alert: F, when: failures > 0, cooldown: 10h}]}
    defaults: {subject: bot}
    steps:
      - {at: 1h, results: [{run: r1, case: a, pass: false}], firing: [{rule: F}]}
      - {at: 2h, results: [{run: r2, case: a, pass: true}], recovered: [{rule: F}]}
      - {at: 3h, results: [{run: r2, case: b, pass: false}], firing: [{rule: F}], groups: [{rule: F, state: firing}]}

  - name: a retake of the opening run does not move the cooldown
    config: {rules: [{alert: F, when: failures > 0, cooldown: 4h}]}
    defaults: {subject: bot, pass: false}
    steps:
      - {at: 1h, results: [{run: r1, case: a}], firing: [{rule: F}]}
      - {at: 3h, results: [{run: r1, case: b}]}
      - {at: 4h, results: [{run: r2, pass: true}], recovered: [{rule: F}]}
      - {at: 5h, results: [{run: r3}], firing: [{rule: F}]}

  - name: a retake under manual resolution clears and unclears
    config: {rules: [{alert: F, when: failures > 0, resolve: manual}]}
    defaults: {subject: bot, run: r1, case: a}
    steps:
      - {at: 1h, results: [{pass: false}], firing: [{rule: F}]}
      - {at: 2h, results: [{pass: true}], cleared: [{rule: F}]}
      - {at: 3h, results: [{pass: false}], groups: [{rule: F, state: firing}]}
      - {at: 4h, results: [{pass: true}], cleared: [{rule: F}]}

  - name: a retaken run is not its own previous run
    config: {rules: [{alert: F, when: score < previous - 0.1}]}
    defaults: {subject: bot}
    steps:
      - {at: 1h, results: [{run: r1, case: a, score: 0.9}, {run: r1, case: b, score: 0.9}]}
      - {at: 2h, results: [{run: r2, case: a, score: 0.85}, {run: r2, case: b, score: 0.85}]}
      - {at: 3h, results: [{run: r2, case: b, score: 0.7}], firing: [{rule: F, value: 0.775, limit: 0.8}]}
      - {at: 4h, results: [{run: r2, case: b, score: 0.85}], recovered: [{rule: F}]}
      - {at: 5h, results: [{run: r3, case: b, score: 0.8}], groups: [{rule: F, limit: 0.75}]}

  - name: a retake that holds leaves the first for the next retake
    config: {rules: [{alert: F, when: failures > 0, streak: 2}]}
    defaults: {subject: bot}
    steps:
      - {at: 1h, results: [{run: r1, case: a, pass: false}]}
      - {at: 2h, results: [{run: r1, case: a, error: x}], groups: [{rule: F, state: pending}]}
      - {at: 3h, results: [{run: r1, case: a, pass: false, reason: again}], groups: [{rule: F, state: pending}]}
      - {at: 4h, results: [{run: r2, case: a, pass: false}], firing: [{rule: F}]}

  - name: more of an accepted drop does not page again
    config: {rules: [{alert: F, when: score < previous - 0.1}]}
    defaults: {subject: bot}
    steps:
      - {at: 1h, results: [{run: r1, case: a, score: 0.9}]}
      - {at: 2h, results: [{run: r2, case: a, score: 0.6}], firing: [{rule: F}]}
      - {at: 3h, resolve: {rule: F}}
      - {at: 4h, results: [{run: r2, case: b, score: 0.6}]}
      - {at: 5h, results: [{run: r3, case: a, score: 0.6}], groups: [{rule: F, state: ok, limit: 0.5}]}

  - name: resolving a cleared incident does not count the pending run twice
    config: {rules: [{alert: F, when: failures > 0, streak: 2, resolve: manual}]}
    defaults: {subject: bot, pass: false}
    steps:
      - {at: 1h, results: [{}, {}], firing: [{rule: F}]}
      - {at: 2h, results: [{pass: true}], cleared: [{rule: F}]}
      - {at: 3h, results: [{run: r1, case: a}]}
      - {at: 4h, resolve: {rule: F}}
      - {at: 5h, results: [{run: r1, case: b}], groups: [{rule: F, state: pending}]}

  - name: a run counts once towards recovery, though a person resolves between its parts
    config: {rules: [{alert: F, when: failures > 0, recover_after: 2}]}
    defaults: {subject: bot, pass: true}
    steps:
      - {at: 1h, results: [{run: r0, pass: false}], firing: [{rule: F}]}
      - {at: 3h, results: [{run: r1, case: a}]}
      - {at: 4h, resolve: {rule: F}}
      - {at: 5h, results: [{run: r1, case: b}], groups: [{rule: F, state: suppressed}]}

  - name: a green retry of the opening run lifts a suppression
    config: {rules: [{alert: F, when: failures > 0, streak: 2 of 5}]}
    defaults: {subject: bot, pass: false, case: a}
    steps:
      - {at: 1h, results: [{run: r0}]}
      - {at: 2h, results: [{run: r1}], firing: [{rule: F}]}
      - {at: 4h, resolve: {rule: F}}
      - {at: 5h, results: [{run: r1, pass: true}], groups: [{rule: F, state: ok}]}

  - name: a retry replaces every repeat of a case
    config: {rules: [{alert: F, when: failures > 0}]}
    defaults: {subject: bot, run: r1, case: a}
    steps:
      - {at: 1h, results: [{pass: true}, {pass: false}], firing: [{rule: F}]}
      - {at: 2h, results: [{pass: true}], recovered: [{rule: F}]}

  - name: a missing check that arrives in a later part of the run is judged
    config: {rules: [{alert: F, when: failures > 0, on_missing: breach}]}
    defaults: {subject: bot, pass: true}
    steps:
      - {at: 1h, results: [{run: r1, check: a}, {run: r1, check: b}]}
      - {at: 2h, results: [{run: r2, check: a}], firing: [{rule: F, check: b}]}
      - {at: 3h, results: [{run: r2, check: b}], recovered: [{rule: F, check: b}]}

  - name: an old run that leaves a check out is late, not missing
    config: {rules: [{alert: F, when: failures > 0, on_missing: ok}]}
    defaults: {subject: bot}
    steps:
      - {at: 5h, results: [{run: r2, check: a, pass: true}, {run: r2, check: b, pass: false}], firing: [{rule: F, check: b}]}
      - {at: 6h, results: [{run: r1, time: 2h, check: a, pass: true}], groups: [{rule: F, check: b, state: firing}]}

  - name: an imported run makes nothing missing
    config: {rules: [{alert: F, when: failures > 0, on_missing: breach}]}
    defaults: {subject: bot, pass: true}
    steps:
      - {at: 5d, results: [{run: r1, time: 1h, check: a}, {run: r1, time: 1h, check: b}]}
      - {at: 5d1h, results: [{run: r2, time: 1d, check: a}]}

  - name: a dry run makes nothing missing
    config: {rules: [{alert: F, when: failures > 0, on_missing: breach}]}
    defaults: {subject: bot, pass: true}
    steps:
      - {at: 1h, results: [{run: r1, check: a}, {run: r1, check: b}]}
      - {at: 2h, results: [{run: r2, check: a, simulated: true}]}
      - {at: 3h, results: [{run: r3, check: a, human: true}], groups: [{rule: F, check: b, outcome: ok}]}

  - name: a late run is not the previous run
    config: {rules: [{alert: F, when: score < previous - 0.1}]}
    defaults: {subject: bot}
    steps:
      - {at: 3h, results: [{run: r2, score: 0.5}]}
      - {at: 4h, results: [{run: r1, time: 1h, score: 0.9}]}
      - {at: 5h, results: [{run: r3, score: 0.5}], groups: [{rule: F, outcome: ok, limit: 0.4}]}

  - name: the latest imported run is the previous one, in whatever order they come
    config: {rules: [{alert: F, when: score < previous - 0.1}]}
    defaults: {subject: bot}
    steps:
      - {at: 5d, results: [{run: r2, time: 2d, score: 0.5}]}
      - {at: 5d1h, results: [{run: r1, time: 1d, score: 0.9}]}
      - {at: 5d2h, results: [{run: r3, score: 0.5}], groups: [{rule: F, outcome: ok, limit: 0.4}]}

  - name: an import does not release a held baseline
    config: {rules: [{alert: F, when: score < previous - 0.1}]}
    defaults: {subject: bot}
    steps:
      - {at: 1h, results: [{run: r1, score: 0.9}]}
      - {at: 2h, results: [{run: r2, score: 0.5}], firing: [{rule: F}]}
      - {at: 5d, results: [{run: r3, time: 2d, score: 0.5}]}
      - {at: 5d1h, results: [{run: r4, score: 0.5}], groups: [{rule: F, state: firing, limit: 0.8}]}

  - name: previous is held while pending and under recover_after
    config: {rules: [{alert: F, when: score < previous - 0.1, streak: 2, recover_after: 2}]}
    defaults: {subject: bot}
    steps:
      - {at: 1h, results: [{run: r1, score: 0.9}]}
      - {at: 2h, results: [{run: r2, score: 0.5}]}
      - {at: 3h, results: [{run: r3, score: 0.5}], firing: [{rule: F}]}
      - {at: 4h, results: [{run: r4, score: 0.82}]}
      - {at: 5h, results: [{run: r5, score: 0.85}], recovered: [{rule: F}], groups: [{rule: F, limit: 0.8}]}
      - {at: 6h, results: [{run: r6, score: 0.85}], groups: [{rule: F, limit: 0.75}]}

  - name: previous is held in cooldown
    config: {rules: [{alert: F, when: score < previous - 0.1, cooldown: 5h}]}
    defaults: {subject: bot}
    steps:
      - {at: 1h, results: [{run: r1, score: 0.9}]}
      - {at: 2h, results: [{run: r2, score: 0.5}], firing: [{rule: F}]}
      - {at: 3h, results: [{run: r3, score: 0.9}], recovered: [{rule: F}]}
      - {at: 4h, results: [{run: r4, score: 0.5}], groups: [{rule: F, state: cooldown}]}
      - {at: 7h, results: [{run: r5, score: 0.5}], firing: [{rule: F, limit: 0.8}]}

  - name: manual resolution refires whatever the cooldown, with a full streak
    config: {rules: [{alert: F, when: failures > 0, cooldown: 20h, streak: 2, resolve: manual}]}
    defaults: {subject: bot, pass: false}
    steps:
      - {at: 1h, results: [{}, {}], firing: [{rule: F}]}
      - {at: 2h, results: [{pass: true}], cleared: [{rule: F}]}
      - {at: 3h, results: [{}], groups: [{rule: F, state: pending}]}
      - {at: 4h, results: [{}], groups: [{rule: F, state: firing}]}
      - {at: 5h, results: [{pass: true}], cleared: [{rule: F}]}
      - {at: 6h, results: [{}]}
      - {at: 7h, resolve: {rule: F}, groups: [{rule: F, state: pending}]}
      - {at: 8h, results: [{}], groups: [{rule: F, state: cooldown}]}

  - name: newly_failing holds its run and a pin takes over
    config: {rules: [{alert: F, when: newly_failing > 0}]}
    defaults: {subject: bot}
    steps:
      - {at: 1h, results: [{run: r1, case: a, pass: true}, {run: r1, case: b, pass: true}], groups: [{rule: F, outcome: baseline_unavailable}]}
      - {at: 2h, results: [{run: r2, case: a, pass: false}, {run: r2, case: b, pass: true}], firing: [{rule: F, value: 1}]}
      - {at: 3h, results: [{run: r3, case: a, pass: false}, {run: r3, case: b, pass: false}], groups: [{rule: F, value: 2}]}
      - {at: 4h, results: [{run: r4, case: z, pass: true}], groups: [{rule: F, state: firing, outcome: insufficient_data}]}
      - {at: 5h, pin: {run: r3}}
      - {at: 6h, results: [{run: r5, case: a, pass: false}], recovered: [{rule: F}]}

  - name: each condition has its own previous run
    config: {rules: [{alert: F, when: [score(a) < previous - 0.1, score(b) < previous - 0.1]}]}
    defaults: {subject: bot}
    steps:
      - {at: 1h, results: [{run: r1, check: a, score: 0.9}, {run: r1, check: b, score: 0.9}]}
      - {at: 2h, results: [{run: r2, check: a, score: 0.9}]}
      - {at: 3h, results: [{run: r3, check: a, score: 0.9}, {run: r3, check: b, score: 0.5}], firing: [{rule: F}]}

  - name: a review of a case does not replace the judge's verdict
    config: {rules: [{alert: F, when: failures > 0}]}
    defaults: {subject: bot, run: r1, case: a}
    steps:
      - {at: 1h, results: [{pass: false}, {case: b, pass: true}], firing: [{rule: F}]}
      - {at: 2h, results: [{pass: true, human: true}]}
      - {at: 3h, results: [{pass: true, simulated: true}]}
      - {at: 4h, results: [{case: c, pass: true}], groups: [{rule: F, state: firing, value: 1}]}

  - name: a review of an imported run pages nobody
    config: {rules: [{alert: F, when: failures > 0}, {alert: D, over: 1h, when: disagreement > 0.4}]}
    defaults: {subject: bot, run: r1, case: a, pass: false}
    steps:
      - {at: 3d, results: [{time: 1h}]}
      - {at: 3d1h, results: [{human: true}]}
      - {at: 3d2h}

  - name: a review takes no step but for disagreement
    config: {rules: [{alert: F, when: failures > 0}, {alert: D, when: disagreement > 0.4}]}
    defaults: {subject: bot, run: r1, case: a, pass: false}
    steps:
      - {at: 1h, results: [{}], firing: [{rule: F}]}
      - {at: 2h, resolve: {rule: F, rearm: true}}
      - {at: 3h, results: [{human: true, pass: true}], firing: [{rule: D}]}

  - name: a review does not make its run newer
    config: {rules: [{alert: F, when: failures > 0}, {alert: D, over: 1h, when: disagreement > 0.4}]}
    defaults: {subject: bot, case: a, pass: true}
    steps:
      - {at: 1h, results: [{run: r1}]}
      - {at: 3h, results: [{run: r1, human: true}]}
      - {at: 4h, results: [{run: r2, time: 2h, pass: false}], firing: [{rule: F}]}

  - name: a pin keeps a check that retention dropped
    config: {rules: [{alert: F, by: [subject], when: pass_rate < pinned - 0.05}]}
    defaults: {subject: bot, check: a}
    steps:
      - {at: 1h, results: [{run: r1, pass: true}, {run: r1, check: b, pass: false}], pin: {run: r1}}
      - {at: 20d, results: [{run: r2, pass: true}, {run: r2, check: c, pass: false}], groups: [{rule: F, limit: 0.45}]}
      - {at: 40d, results: [{run: r3, pass: true}, {run: r3, check: c, pass: false}], groups: [{rule: F, limit: 0.45}]}

  - name: a pin outlives adding a slice
    config: {rules: [{alert: F, when: score < pinned - 0.05}]}
    defaults: {subject: bot, score: 0.9, labels: {lang: de}}
    steps:
      - {at: 1h, results: [{run: r1}], pin: {run: r1}}
      - {at: 2h, config: {slices: [lang], rules: [{alert: F, when: score < pinned - 0.05}]}}
      - {at: 20d, results: [{run: r2}], groups: [{rule: F, limit: 0.85}]}
      - {at: 40d, results: [{run: r3, score: 0.1}], firing: [{rule: F}]}

  - name: a suppressed window holds nothing
    config: {rules: [{alert: F, over: 10m, every: 10m, min_samples: 1, when: score < previous - 0.1}]}
    defaults: {subject: bot}
    steps:
      - {at: 5m, results: [{score: 0.9}]}
      - {at: 15m, results: [{score: 0.5}]}
      - {at: 21m, firing: [{rule: F}]}
      - {at: 25m, resolve: {rule: F}, results: [{score: 0.3}]}
      - {at: 35m, results: [{score: 0.3}], groups: [{rule: F, state: suppressed, limit: 0.4}]}
      - {at: 41m, groups: [{rule: F, state: ok, limit: 0.2}]}

  - name: a held total is fitted to a window that an edit has lengthened
    config: {rules: [{alert: F, over: 10m, every: 10m, when: count < previous * 0.5}]}
    defaults: {subject: bot}
    steps:
      - {at: 0m, results: [{times: 100}]}
      - {at: 10m, results: [{times: 100}]}
      - {at: 20m, results: [{times: 30}]}
      - {at: 30m, results: [{times: 30}]}
      - {at: 32m, firing: [{rule: F}], config: {rules: [{alert: F, over: 20m, every: 10m, when: count < previous * 0.5}]}}
      - {at: 42m}

  - name: slots are multiples of every since the epoch, however long the delay
    config: {rules: [{alert: F, over: 7m, every: 7m, delay: 3h, when: count > 0}]}
    defaults: {subject: bot}
    steps:    # the clock starts on a multiple of seven minutes
      - {at: 2h, results: [{time: 10m}]}
      - {at: 3h13m}
      - {at: 3h14m, firing: [{rule: F, value: 1}]}
      - {at: 3h21m, recovered: [{rule: F}]}

  - name: adding a slice and grouping by it pages nobody for the old series
    config: {rules: []}
    defaults: {subject: bot, labels: {lang: de}}
    steps:
      - {at: 1h, results: [{}]}
      - {at: 1h10m, config: {slices: [lang], rules: [{alert: F, by: [subject, lang], when: count < 1, over: 1h}, {alert: A, by: [subject, lang], absent: 1h}]}}
      - {at: 1h50m, results: [{}]}
      - {at: 2h30m}
      - {at: 2h40m, disable: F, results: [{}, {labels: {}}]}
      - {at: 3h40m, firing: [{rule: A, lang: de}, {rule: A, lang: ""}]}

  - name: auto is of the group, not of each series
    config: {rules: [{alert: F, by: [subject], absent: auto}]}
    defaults: {subject: bot}
    steps:
      - {at: 1h, results: [{check: a}]}
      - {at: 2d1h, results: [{check: b}]}
      - {at: 4d1h, results: [{check: a}]}
      - {at: 6d1h, results: [{check: b}]}
      - {at: 8d1h, results: [{check: a}]}
      - {at: 12d59m}
      - {at: 12d1h, firing: [{rule: F}]}

  - name: a learned silence that outlasts retention still alerts
    config: {rules: [{alert: F, absent: auto}]}
    defaults: {subject: bot}
    steps:
      - {at: 1h, results: [{}]}
      - {at: 21d1h, results: [{}]}
      - {at: 42d1h, results: [{}]}
      - {at: 63d1h, results: [{}]}
      - {at: 84d1h, results: [{}]}
      - {at: 126d1h, firing: [{rule: F}]}

  - name: an event repeats, cools down and can be suppressed
    config: {rules: [{alert: E, event: {}, repeat: each, cooldown: 30m}]}
    defaults: {subject: bot}
    steps:
      - {at: 1h, results: [{}], firing: [{rule: E}]}
      - {at: 1h3m, results: [{}], repeated: [{rule: E}]}
      - {at: 1h8m, recovered: [{rule: E}]}
      - {at: 1h28m, results: [{}], groups: [{rule: E, state: cooldown}]}
      - {at: 1h40m, groups: [{rule: E, state: ok}]}
      - {at: 1h41m, results: [{}], firing: [{rule: E}]}
      - {at: 1h42m, resolve: {rule: E}}
      - {at: 1h43m, results: [{}], groups: [{rule: E, state: suppressed}]}
      - {at: 1h48m, groups: [{rule: E, state: ok}]}

  - name: n weighs counts and sums
    config: {rules: [{alert: C, when: count == 11}, {alert: S, when: spend == 21}, {alert: T, when: tokens == 101}, {alert: F, when: failures == 10}, {alert: L, when: latency_p50 > 4s}]}
    defaults: {subject: bot, run: a}
    steps:
      - {at: 1h, results: [{n: 10, pass: false, cost: 2, tokens: 10, latency: 5}, {pass: true, cost: 1, tokens: 1, latency: 1}], firing: [{rule: C}, {rule: S}, {rule: T}, {rule: F}, {rule: L}]}

  - name: drift does not recover through silence or errors
    config: {rules: [{alert: D, drift: {min_days: 2}}]}
    defaults: {subject: bot, score: 0.9}
    steps:
      - {at: 2d12h, results: [{time: 6h}, {time: 1d6h}]}
      - {at: 2d13h, results: [{run: r1, score: 0.5}], firing: [{rule: D, measure: score}]}
      - {at: 3d14h, results: [{run: r2, error: x}]}
      - {at: 20d, results: [{run: r3, score: 0.5}], groups: [{rule: D, measure: score, state: firing, outcome: breach}]}

  - name: drift with a new judge while firing holds
    config: {rules: [{alert: D, drift: {min_days: 2}}]}
    defaults: {subject: bot, score: 0.9, judge: a}
    steps:
      - {at: 2d12h, results: [{time: 6h}, {time: 1d6h}]}
      - {at: 2d13h, results: [{run: r1, score: 0.5}], firing: [{rule: D, measure: score}]}
      - {at: 3d13h, results: [{run: r2, score: 0.5, judge: b}], groups: [{rule: D, measure: score, state: firing, outcome: insufficient_data}]}
      - {at: 4d13h, results: [{run: r3, score: 0.5, judge: b}]}
      - {at: 5d13h, results: [{run: r4, score: 0.5, judge: b}], recovered: [{rule: D}]}

  - name: a new judge in a new slice is no drift
    config: {slices: [lang], rules: [{alert: D, drift: {min_days: 2}}]}
    defaults: {subject: bot, score: 0.9}
    steps:
      - {at: 2d12h, results: [{time: 6h, judge: a, labels: {lang: de}}, {time: 1d6h, judge: a, labels: {lang: de}}]}
      - {at: 2d13h, results: [{run: r1, score: 0.5, judge: b, labels: {lang: en}}]}

  - name: a judge that is tried and taken back is no drift
    config: {rules: [{alert: D, drift: {min_days: 2}}]}
    defaults: {subject: bot, score: 0.9, judge: a}
    steps:
      - {at: 6h, results: [{run: r0}]}
      - {at: 1d6h, results: [{run: r1}]}
      - {at: 2d6h, results: [{run: r2}]}
      - {at: 2d7h, results: [{run: r3, judge: b, score: 0.2}]}
      - {at: 2d8h, results: [{run: r4}]}
      - {at: 2d9h}

  - name: a new judge is no drift though the old one works on beside it for a while
    config: {rules: [{alert: D, drift: {min_days: 2}}]}
    defaults: {subject: bot, score: 0.9, judge: a}
    steps:
      - {at: 12h, results: [{times: 10}]}
      - {at: 1d12h, results: [{times: 10}]}
      - {at: 2d12h, results: [{times: 10}]}
      - {at: 3d1h, results: [{judge: b, score: 0.5}]}
      - {at: 3d1h1m, results: [{}]}
      - {at: 3d12h, results: [{judge: b, score: 0.5, times: 10}]}
      - {at: 3d13h}
      - {at: 4d12h, results: [{judge: b, score: 0.5, times: 10}]}
      - {at: 5d12h, results: [{judge: b, score: 0.5, times: 10}]}
      - {at: 6d12h, results: [{run: r1, judge: b, score: 0.2, times: 10}], firing: [{rule: D, limit: 0.45}]}

  - name: a new judge is no drift though it starts as a canary
    config: {rules: [{alert: D, drift: {min_days: 2}}]}
    defaults: {subject: bot, score: 0.9, judge: a}
    steps:
      - {at: 12h, results: [{times: 10}]}
      - {at: 1d12h, results: [{times: 10}]}
      - {at: 2d12h, results: [{times: 10}, {judge: b, score: 0.5}]}
      - {at: 3d12h, results: [{judge: b, score: 0.5, times: 10}]}
      - {at: 3d13h}

  - name: drift watches a steady panel of judges, and leaves out a stand-in
    config: {rules: [{alert: D, drift: {min_days: 2}}]}
    defaults: {score: 0.9, judge: a, subject: panel}
    steps:
      - {at: 12h, results: [{}, {judge: b}, {subject: bot, times: 10}]}
      - {at: 1d12h, results: [{}, {judge: b}, {subject: bot, times: 10}]}
      - at: 2d12h
        results: [{score: 0.5}, {judge: b, score: 0.5}, {subject: bot, times: 10}, {subject: bot, judge: b, score: 0}]
      - {at: 2d12h1m, firing: [{rule: D, subject: panel}], groups: [{rule: D, subject: bot, outcome: ok, value: 0.9}]}
