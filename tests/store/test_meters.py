from breaker.store import meters


def test_the_fullest_meters_are_found_without_reading_every_subject(stored_fleet, django_assert_num_queries):
    fleet = stored_fleet("name: steps, signal: actions, per: run, limit: 5")
    fleet.report_all({"run": run} for run in "aaaab")
    row = fleet.row

    with django_assert_num_queries(2) as captured:
        assert meters.fullest(row)["steps"].reading.subject == "run:a"

    with captured.connection.cursor() as cursor:
        near, latest = (
            str(cursor.execute(f"EXPLAIN QUERY PLAN {one['sql']}").fetchall()) for one in captured
        )
    assert "(fleet_id=? AND near_at>?)" in near
    assert "(fleet_id=? AND kind=?)" in latest and "TEMP B-TREE" not in latest
