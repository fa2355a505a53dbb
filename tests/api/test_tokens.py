from breaker.store.accounts import tokens


def test_a_secret_is_shown_once(api, shop):
    new = api.post("tokens", {"fleet": "shop", "agent": " Billing", "name": "staging"}).expect(201)
    assert (tokens.find(new.token).agent, new.headers["Cache-Control"]) == ("billing", "no-store")

    listed = api.get("tokens", fleet="shop")
    assert listed.results == [api.get(f"tokens/{new.id}").json]
    assert new.token not in listed.text + api.get("audit").text


def test_a_revoked_token_stays_listed_and_stops_working(api, api_as):
    ana = api_as("viewer", "ana")
    token = int(ana.get("me").via.removeprefix("token:"))
    for _ in range(2):
        api.request("DELETE", f"tokens/{token}").expect(204)

    ana.get("me").expect(401)
    assert (api.column("user", "tokens", revoked=1), api.column("user", "tokens", revoked=0)) == (
        ["ana"],
        ["admin"],
    )


def test_no_token_can_make_a_personal_one(api, shop):
    assert api.post("tokens", {"fleet": "shop", "scopes": ["resume"]}).expect(400).field == "scopes"
    assert api.post("tokens", {"user": "admin"}).expect(400).field == "user"
