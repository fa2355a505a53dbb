from django.urls import path

from dashboard.access.views import account
from dashboard.manage import audit, editor, fleets, people, policy, tokens

urlpatterns = [
    path("policy/", policy.policy, name="policy"),
    path("policy/versions/<int:number>/", policy.version, name="policy_version"),
    path("policy/edit/", editor.edit, name="policy_edit"),
    path("policy/check/", editor.check, name="policy_check"),
    path("audit/", audit.audit, name="audit"),
    path("audit/export.csv", audit.export, {"extension": "csv"}, name="audit_csv"),
    path("audit/export.jsonl", audit.export, {"extension": "jsonl"}, name="audit_jsonl"),
    path("settings/", fleets.fleets, name="settings"),
    path("settings/fleets/<str:name>/", fleets.fleet, name="fleet"),
    path("settings/tokens/", tokens.tokens, name="tokens"),
    path("settings/tokens/<int:token_id>/revoke/", tokens.revoke, name="token_revoke"),
    path("settings/people/", people.people, name="people"),
    path("settings/people/<int:user_id>/", people.person, name="person"),
    path("settings/people/<int:user_id>/reset/", people.reset, name="person_reset"),
    path("settings/people/<int:user_id>/remove-totp/", people.remove_totp, name="person_remove_totp"),
    path("accounts/", account, name="account"),
]
