import random

import pytest

from pipeline.io.locations import StorageError
from pipeline.store.spool import Spool


def test_it_sorts_as_python_does_and_keeps_the_order_of_equal_keys():
    chance = random.Random(1)
    texts = ["", "10", "9", "B", "a", "é", "\uffff", "😀"]
    items = [((chance.choice(texts), chance.randrange(-3, 12)), {"number": number}) for number in range(300)]
    expected = sorted(items, key=lambda item: item[0])
    with Spool(key_width=2) as spool:
        spool.add(*items[0])
        spool.extend(items[1:])
        assert (len(spool), list(spool.items())) == (300, expected)
        assert list(spool.items(7, 20)) == expected[7:20]
        assert spool.find("9") == [(position, *item) for position, item in enumerate(expected) if item[0][0] == "9"]
        assert spool.find("9", 99) == []


def test_a_full_disk_names_the_fix():
    with Spool(key_width=1) as spool, pytest.raises(StorageError, match="TMPDIR"):
        spool._database.execute("PRAGMA max_page_count = 4")
        spool.add((1,), bytes(100_000))
