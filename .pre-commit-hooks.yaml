- id: rulec-fmt
  name: rulec fmt
  description: Lay each changed rules file out canonically.
  entry: rulec fmt --write
  language: python
  files: (?i)\.rules$

- id: rulec-check
  name: rulec check
  description: Find dead rules, typos, stale figures and broken assertions in each changed rules file.
  entry: rulec check
  language: python
  files: (?i)\.rules$
  require_serial: true

# A change to the cases alone can fail a policy, so this runs on every commit.
- id: rulec-test
  name: rulec test
  description: Prove the assertions of every rules file. To run cases, give the policy and the table as args.
  entry: rulec test
  args: [.]
  language: python
  pass_filenames: false
  always_run: true
