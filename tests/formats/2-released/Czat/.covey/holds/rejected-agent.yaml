id: rejected-agent
seq: 1
created: 2027-01-02T18:30:57Z
body: "`true` ended without an answer."
role: agent
why: rejected
