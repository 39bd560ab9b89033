id: zammad-0cf20c74
seq: 1
created: 2027-01-02T18:50:57Z
start: 2027-01-01T18:30:55Z
since: 2027-01-02T18:49:57Z
