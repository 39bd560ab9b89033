id: v5jz7cb5
seq: 1
created: 2027-01-02T08:59:59Z
body: "Zażółć: a plain order"
to: worker
state: task
entry: "159fea18b087000e"
task: j4fhvbbg
