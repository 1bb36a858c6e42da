"""Hand-written ranked files."""

RISK_LIST = """\
FORMAT 2
TARGET risk IN (bad, good)
INPUT age NUMBER
INPUT debt NUMBER
INPUT home TEXT IN (free, own, rent)
RANK bad

RULE r1
IF debt > 5000 AND age < 25 THEN risk = bad SCORE 0.8

RULE r2
IF home = rent THEN risk = good SCORE 0.3

RULE r3
IF (debt > 1000 OR MISSING) THEN risk = good SCORE 0.12

OTHERWISE risk = good SCORE 0.02
"""

POINTS = """\
FORMAT 2
TARGET risk IN (bad, good)
INPUT age NUMBER
INPUT debt NUMBER
INPUT home TEXT IN (free, own, rent)
RANK bad

LOCKED RULE minor
IF age < 18 THEN risk = bad SCORE 0.95
  BECAUSE "Too young"

SCORECARD POINTS

LIST age
IF age < 25 THEN ADD 3
IF age < 40 THEN ADD 1
OTHERWISE ADD 0

LIST debt
IF (debt > 5000 OR MISSING) THEN ADD 5
OTHERWISE ADD 0

LIST home
IF home = rent THEN ADD 3
  BECAUSE "Rents the home"
OTHERWISE ADD 0

TOTAL points

RULE r1
IF points >= 8 THEN risk = bad SCORE 0.7

RULE r2
IF points >= 4 THEN risk = good SCORE 0.25

OTHERWISE risk = good SCORE 0.05
"""
