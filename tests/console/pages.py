"""The address of every page of a furnished installation. A new route must be listed here."""

# By route. The values in braces come from `furnish`.
PAGES = {
    "console:now": "/",
    "console:trips": "/trips/",
    "console:trip": "/trips/{trip}/",
    "console:group": "/trips/group/?fleet=shop&rule=failing&target=stripe",
    "console:pause": "/trips/pause/",
    "console:holds": "/holds/",
    "console:hold": "/holds/{hold}/",
    "console:kills": "/kills/",
    "console:release": "/kills/{kill}/release/",
    "console:agents": "/agents/?fleet=shop",
    "console:agent": "/agents/detail/?fleet=shop&name=support",
    "console:runs": "/runs/?fleet=shop",
    "console:run": "/runs/detail/?fleet=shop&name=plan&page=2",
    "console:subject": "/subjects/detail/?fleet=shop&name=labels.customer:acme",
    "console:spend": "/spend/?fleet=shop",
    "console:spend_runs": "/spend/runs/?fleet=shop&by=agent&value=support",
    "console:handoffs": "/handoffs/?fleet=shop",
    "console:policy": "/policy/?fleet=shop",
    "console:policy_version": "/policy/versions/2/?fleet=shop",
    "console:policy_edit": "/policy/edit/?fleet=shop",
    "console:policy_limit": "/policy/limit/?fleet=shop&rule=daily&limit=1",
    "console:policy_restore": "/policy/versions/1/restore/?fleet=shop",
    "console:policy_new_starter": "/policy/new-starter/?fleet=research",
    "console:rule_add": "/policy/rules/add/?fleet=shop",
    "console:rule_change": "/policy/rules/change/?fleet=shop&rule=daily",
    "console:rule_remove": "/policy/rules/remove/?fleet=shop&rule=daily",
    "console:tuning": "/tuning/?fleet=shop",
    "console:readiness": "/readiness/?fleet=shop",
    "console:audit": "/audit/",
    "console:settings": "/settings/",
    "console:fleet": "/settings/fleets/shop/",
    "console:people": "/settings/people/",
    "console:person": "/settings/people/2/",
    "console:tokens": "/settings/tokens/",
    "console:upstreams": "/settings/upstreams/?fleet=shop",
    "console:upstream": "/settings/upstreams/1/",
    "console:upstream_edit": "/settings/upstreams/1/edit/",
    "console:channels": "/settings/channels/?fleet=shop",
    "console:account": "/accounts/",
}
# Routes that show one of the pages above under a second address.
ALIASES = {"console:members", "mfa_index"}
# Parts of pages, downloads, and what only acts or redirects.
_NOT_PAGES = """
    console:status console:tuning_readings console:policy_check console:policy_backtest
    console:audit_csv console:audit_jsonl console:drill console:drill_schedule console:member_remove
    console:person_reset console:person_remove_totp console:token_revoke console:upstream_delete
    console:channel_test console:channel_delete sso openid_connect_callback
"""
NOT_PAGES = set(_NOT_PAGES.split())
