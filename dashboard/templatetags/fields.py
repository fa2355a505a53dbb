"""Form fields, drawn alike whether the form is Breaker's or allauth's."""

from django import forms, template

register = template.Library()


@register.inclusion_tag("dashboard/parts/field.html")
def form_field(
    field: forms.BoundField, label: str | None = None, help_text: str | None = None, **attributes: str | bool
) -> dict[str, object]:
    """`label` and `help_text` replace the field's own words. The rest go on its input."""
    field.label = field.label if label is None else label
    field.help_text = field.help_text if help_text is None else help_text
    field.field.widget.attrs |= {"placeholder": False, **attributes}  # allauth's only repeat the label
    return {"field": field}
