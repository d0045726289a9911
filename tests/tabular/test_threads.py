import threading

import pytest

from etl_core.tabular.threads import one_ahead


@pytest.mark.parametrize("count", [0, 1, 5])
def test_results_come_in_order(count):
    assert list(one_ahead(str, range(count))) == [str(n) for n in range(count)]


def test_the_next_result_is_made_while_this_one_is_used():
    started = [threading.Event() for _ in range(3)]
    results = one_ahead(threading.Event.set, started)
    next(results)
    assert started[1].wait(10)
    results.close()
    assert not started[2].is_set()


def test_an_error_is_raised_in_its_turn():
    results = one_ahead(int, ["1", "x"])
    assert next(results) == 1
    with pytest.raises(ValueError, match="x"):
        next(results)
