"""The vocabulary of rulec: value sets, schemas, rules and trees. No I/O."""
