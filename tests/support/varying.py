"""Policies whose rules give formulas, columns and missing values."""

POLICIES = {
    "numbers": """
        INPUT tier TEXT
        INPUT amount NUMBER
        INPUT `last fee` NUMBER READ MISSING ("-1")
        INPUT opened DATE
        LET share = amount / `last fee`
        IF tier = gold AND amount > 100 THEN fee = amount * 0.02 + 0.1 BECAUSE "a share"
        IF tier = old THEN fee = VALUE OF `last fee`
        IF tier = new THEN fee = (opened - 2020-01-01) / 7
        IF tier = odd THEN fee = VALUE OF share
        IF amount < 0 THEN fee IS MISSING
        OTHERWISE fee = 2.5""",
    "columns": """
        INPUT amount NUMBER
        INPUT rule NUMBER READ MISSING ("-1")
        IF amount > 100 THEN fee = VALUE OF amount
        IF amount > 10 THEN fee IS MISSING
        IF amount > 1 THEN fee = 3
        OTHERWISE fee = VALUE OF rule""",
    "texts": """
        INPUT code TEXT
        INPUT prediction TEXT READ MISSING ("n/a")
        IF code = a THEN label = "VALUE OF code"
        IF code = b THEN label = "missing"
        IF code = c THEN label = VALUE OF prediction
        IF code = d THEN label IS MISSING
        OTHERWISE label = VALUE OF code""",
    "booleans": """
        INPUT n NUMBER
        INPUT member BOOLEAN
        IF n > 2 THEN ok = VALUE OF member
        IF n > 1 THEN ok = false
        OTHERWISE ok IS MISSING""",
    "whole classes": "IF n > 2 THEN grade = 1\nIF n > 1 THEN grade = 0\nOTHERWISE grade IS MISSING",
    "no class": "INPUT a TEXT\nINPUT b TEXT\nIF a IS MISSING THEN name = VALUE OF b\nOTHERWISE name = VALUE OF a",
}
