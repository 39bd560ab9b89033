- id: covey
  name: covey checks
  description: Runs the workspace's checks on what is staged; with COVEY_ROLE set, that role's turn check too.
  entry: covey hook run
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
- id: covey-turn
  name: covey checks and turn
  description: The same, once the message is written, so that its tag names the role.
  entry: covey hook run
  language: python
  always_run: true
  stages: [commit-msg]
  minimum_pre_commit_version: 3.2.0
