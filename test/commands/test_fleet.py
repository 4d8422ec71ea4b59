from driver_tl_ros.errors import UserError
from driver_tl_ros.offline.fleet import Fleet


def test_a_job_that_fails_or_kills_its_process_costs_no_other():
    jobs = [f"{n} ** 2" for n in range(12)]
    jobs[2], jobs[5], jobs[7] = "__import__('os')._exit(1)", "open('/absent')", "1 / 0"
    outcomes = Fleet(jobs=2).attempt(eval, jobs, "Squaring")
    failures = {n: str(each) for n, each in enumerate(outcomes) if isinstance(each, UserError)}
    assert failures.keys() == {2, 5, 7}
    assert "its process failed" in failures[2] and "ZeroDivisionError" in failures[7]
    assert all(each == n**2 for n, each in enumerate(outcomes) if n not in failures)
