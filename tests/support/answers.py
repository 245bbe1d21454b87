"""Comparing the results of two runs."""


def answer(result):
    found = result.to_dict()
    del found["queries"]
    return found


def same(pair, verb, **options):
    there, here = (answer(getattr(table, verb)(**options)) for table in pair)
    assert there == here
    return here
