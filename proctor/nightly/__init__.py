"""`proctor nightly`: grades what is new, and says whether anything really got worse."""
