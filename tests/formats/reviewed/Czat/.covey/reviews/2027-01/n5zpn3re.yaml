id: n5zpn3re
seq: 1
created: '2027-01-02T15:52:47Z'
work: q4n4ag2z
reviewer: critic
writer: dev
written_in: q4n4ag2z
after_turn: 0
rounds: 3
task: r6ndefnc
is_asking: true
filed:
- r6ndefnc
