id: u9er85qd
seq: 1
created: 2027-01-02T18:30:54Z
body: Nightly
steps: [{role: worker}]
budget: {}
state: finished
round: 2
cause: rounds
reason: Its one round is done.
ended: 2027-01-02T18:30:55.268082Z
