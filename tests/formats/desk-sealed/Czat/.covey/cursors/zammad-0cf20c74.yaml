id: zammad-0cf20c74
seq: 1
created: 2027-01-02T15:19:30Z
start: 2027-01-01T15:19:30Z
since: 2027-01-02T15:18:30Z
