"""Numbers that are written as words."""

UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
CARDINALS = {word: value for value, word in enumerate(f"{UNITS} seventeen eighteen nineteen".split())}
CARDINALS |= {word: 10 * value for value, word in enumerate(TENS.split(), 2)}
