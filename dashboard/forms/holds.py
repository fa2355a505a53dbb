from typing import Any

from django import forms

from dashboard.forms.base import ReasonField


class HoldForm(forms.Form):
    verb = forms.ChoiceField(choices=[("approve", "approve"), ("deny", "deny")])
    reason = ReasonField()

    use_required_attribute = False

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        reason = self.fields["reason"]
        reason.required = self.data.get("verb") == "approve"
        reason.help_text = "Approving needs one. If you deny, the agent is told what you write."
