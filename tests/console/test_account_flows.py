"""Signing in and one's own account, in a browser."""

import re
import uuid

from tests.support.identity import one_time_code

PASSWORD, NEW_PASSWORD = "tangerine lighthouse", "marmalade semaphore"


def fill(console, **fields):
    for label, value in fields.items():
        console.page.get_by_label(label.replace("_", " "), exact=True).fill(value)


def snippet(console):
    return console.page.locator(".snippet code").first.inner_text().strip()


def sign_in(console, name, password):
    console.go("/accounts/login/?next=/accounts/")
    fill(console, Username=name, Password=password)
    console.press("Sign in")


def choose_password(console, link, password):
    console.page.goto(link)
    fill(console, New_password=password, New_password_again=password)
    console.press("Set password and sign in")
    console.sees("Password successfully changed")


def invite(admin):
    """A new operator's name, and their link."""
    name = f"sam-{uuid.uuid4().hex[:6]}"
    admin.go("/settings/people/")
    fill(admin, Username=name)
    admin.page.get_by_label("Role").select_option("operator")
    admin.press("Add person")
    admin.sees(f"Send this link to {name}")
    return name, snippet(admin)


def test_someone_is_invited_chooses_a_password_and_changes_it(server, open_console):
    admin, sam = open_console(server, server.admin), open_console(server)
    admin.go("/settings/people/").check()
    name, link = invite(admin)
    admin.check()
    sam.page.goto(link)
    sam.check()
    choose_password(sam, link, PASSWORD)

    sam.go("/accounts/").check()
    sam.press("Change password")
    fill(sam, Current_password=PASSWORD, New_password="password", New_password_again="password")
    sam.press("Change password")
    sam.sees("too common")
    sam.check()
    fill(sam, Current_password=PASSWORD, New_password=NEW_PASSWORD, New_password_again=NEW_PASSWORD)
    sam.press("Change password")
    sam.press("Sign out")

    sign_in(sam, name, PASSWORD)
    sam.sees("do not match")
    sam.check(status=401)  # a live update may have crossed the sign-out
    sign_in(sam, name.upper(), NEW_PASSWORD)
    sam.sees("Authenticator app")
    sam.page.goto(link)
    sam.sees("This link no longer works")
    sam.check()


def test_an_authenticator_is_added_used_lost_and_removed(server, open_console):
    admin, sam = open_console(server, server.admin), open_console(server)
    name, link = invite(admin)
    choose_password(sam, link, PASSWORD)

    sam.go("/accounts/").press("Add authenticator")
    sam.sees("Confirm that it is you")
    sam.check()
    fill(sam, Password=PASSWORD)
    sam.press("Confirm password")
    sam.sees("Scan this")
    sam.check()
    secret = snippet(sam)
    fill(sam, Code=one_time_code(secret))
    sam.press("Add authenticator")
    sam.sees("Save them now")
    sam.check()
    recovery_codes = snippet(sam).split()
    sam.press("Back to your account")
    sam.press("Sign out")

    sign_in(sam, name, PASSWORD)
    sam.sees("Enter your code")
    sam.check(status=401)  # a live update may have crossed the sign-out
    fill(sam, Code=recovery_codes[0])
    sam.press("Sign in")
    sam.sees("9 recovery codes left")
    sam.check()

    admin.press("Back to people")
    admin.press(name)
    admin.press("Remove authenticator…")
    admin.check()
    admin.press(re.compile("Remove the authenticator"))
    admin.press("Reset password…")
    admin.press(re.compile("Reset the password"))
    admin.sees("Send this link")
    sam.go("/accounts/").sees("Forgot your password?")
    choose_password(sam, snippet(admin), NEW_PASSWORD)
    sam.go("/accounts/").sees("Add authenticator")


def test_refusals_are_pages_that_keep_the_kill_switch(server, open_console):
    console = open_console(server, server.operator)
    console.go("/settings/people/").sees("This needs the role")
    console.check(status=403)
    console.go("/no/such/page").sees("There is nothing here")
    console.sees("Kill")
    console.check(status=404)

    console.go("/accounts/").page.context.clear_cookies(name="breaker_csrf")
    console.page.evaluate("document.querySelector('main [name=csrfmiddlewaretoken]').remove()")
    console.press("Sign out")
    console.sees("That form has expired")
    console.check(status=403)
