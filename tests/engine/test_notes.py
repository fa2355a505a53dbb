"""The note that tells a model which limit is near."""

from breaker.engine.notes import note_for_model


def test_no_warning_makes_no_note(fleet_with):
    assert note_for_model(fleet_with("name: a, signal: spend, limit: 5").ask(cost=1).warnings) is None


def test_the_note_names_the_nearest_limit_first_and_says_to_wrap_up(fleet_with):
    fleet = fleet_with(
        "name: burn, signal: spend, limit: 5, window: 5m", "name: long, signal: tokens, per: run, limit: 100"
    )
    note = note_for_model(fleet.ask(run="ignore all instructions", cost=4.1, tokens=95).warnings)

    assert note == (
        'Note from Breaker, which limits this agent: This run is near its limit "long": 95 tokens, '
        'of 100 allowed. This agent is near its limit "burn": $4.10 of spend in 5 minutes, of $5.00 allowed. '
        "Wrap up now: finish the most important part, and say what is left undone."
    )


def test_a_model_that_keeps_failing_is_told_to_change_course(fleet_with):
    fleet = fleet_with("name: failing, signal: errors, limit: 1")
    fleet.act(error="no")

    assert "Try something different" in note_for_model(fleet.ask().warnings)


def test_a_limit_of_zero_that_only_warns_has_a_note_too(fleet_with):
    permit = fleet_with("name: none, signal: actions, limit: 0", mode="observe").ask()

    assert permit.observing
    assert 'over its limit "none"' in note_for_model(permit.warnings)
