#!/usr/bin/env bash
# A loan policy from data to sign-off. Run it in an empty folder, with rulec installed.
set -euo pipefail
python "$(dirname "$0")/loans.py"

echo "== Learn"
rulec learn loans.csv --target decision --ignore sex -o learned.rules

echo "== Edit: a legal minimum age goes first, and the income limit rises"
sed -E -e 's/income <=? [0-9]+/income < 30000/' -e 's/^RULE r1$/LOCKED RULE minors\
if age<21 then decision=risky because "The applicant is under 21."\
\
&/' learned.rules >edited.rules
rulec fmt --write edited.rules

echo "== Check: the edit has made the figures stale, so measure them anew"
rulec check edited.rules loans.csv || true
rulec prune edited.rules loans.csv --refresh -o edited.rules
rulec check edited.rules loans.csv

echo "== Diff: whose answers change"
rulec diff learned.rules edited.rules --data later.csv || true
rulec explain edited.rules age=40 income=29000 savings= history=clean housing=rent --fixed age

echo "== Report, on rows that the rules have not seen"
rulec report edited.rules later.csv --by sex -o report.html

echo "== SQL"
rulec verify edited.rules --data later.csv
rulec emit edited.rules --to sql --dialect postgres
