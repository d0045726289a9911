from tests.pages.conftest import SIGNED_OUT, shown


def test_the_person_at_this_machine_needs_no_sign_in(visit):
    assert visit().title[0].value == "Load"


def test_a_visitor_who_is_signed_out_is_asked_to_sign_in(visit):
    at = visit(person=SIGNED_OUT)
    assert "Sign in to Sheetdock" in shown(at)
    assert [button.label for button in at.button] == ["Sign in"]
