from django import forms

from dashboard.forms.base import VERBATIM
from dashboard.forms.settings import ROLES


class MemberForm(forms.Form):
    user = forms.CharField(
        label="Username",
        widget=forms.TextInput(VERBATIM),
        help_text="An administrator of the installation creates new people, under People.",
    )
    role = forms.ChoiceField(choices=ROLES)
