"""One rule as a form. Its fields follow from the engine's declaration, and the policy parser checks them."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any, NamedTuple

from django import forms
from django.http import QueryDict

from breaker.engine.errors import Invalid
from breaker.engine.parsing import parse_policy
from breaker.engine.policy.file import editing, nodes
from breaker.engine.policy.file.editing import Path, Value
from breaker.engine.policy.file.fields import RULE_FIELDS, Field
from breaker.engine.policy.file.filters import CONDITIONS, conditions_of
from breaker.engine.policy.file.rules import read_rule
from breaker.engine.policy.file.yaml_tree import Node, read_tree
from dashboard.forms.base import VERBATIM

# For a choice whose capitals the author fills in: the label and help of the input for them.
_NAMES = {
    "signal": ("Name of the amount", "Such as refund."),
    "per": ("Label", "Such as customer."),
}


class Row(NamedTuple):
    """An input, which is shown only while the input `depends_on` has one of `values`."""

    field: forms.BoundField
    depends_on: str = ""
    values: str = ""


class Group(NamedTuple):
    declared: Field
    fields: list[forms.BoundField]
    is_used: bool


class RuleForm(forms.Form):
    """`rule` is what the form starts from. `paths` says where each input's value goes in the rule."""

    argument = forms.CharField(
        required=False,
        label="Read it from the argument",
        help_text="Such as amount, or order.total. Leave it empty if the policy's tools already say so, "
        "or if the agent sends the amount itself.",
        widget=forms.TextInput(VERBATIM),
    )

    def __init__(self, data: QueryDict | None, rule: Node | None) -> None:
        super().__init__(data)
        self.paths: dict[str, Path] = {}
        given = {key: node for key, (_, node) in nodes.entries(rule, "a rule").items()} if rule else {}
        for key, field in RULE_FIELDS.items():
            if field.shape == "conditions":
                self._add_conditions(key, given.get(key))
            else:
                self._add(field, given.get(key))

    @property
    def rows(self) -> Iterator[Row]:
        for key, field in RULE_FIELDS.items():
            if key in self.fields:
                yield Row(self[key], "signal" if field.signals else "", " ".join(field.signals))
            if key in _NAMES:
                yield Row(self[f"{key}_name"], key, next(one for one in field.choices if "." in one))
            if key == "signal":
                yield Row(self["argument"], key, "amounts.NAME")

    @property
    def groups(self) -> Iterator[Group]:
        for key, field in RULE_FIELDS.items():
            if field.shape == "conditions":
                inputs = [self[name] for name in self.fields if name.startswith(f"{key}-")]
                yield Group(field, inputs, any(one.value() or one.errors for one in inputs))

    def clean(self) -> dict[str, Any]:
        if not self.errors:
            self._check_missing_inputs()
        if not self.errors:
            self._check_rule()
        return self.cleaned_data

    def added_to(self, text: str) -> str:
        self._check_name_is_free(text)
        rule: dict[str, Any] = {}
        for path, value in self._values().items():
            if value is not None and not self._is_default(path, value):
                (rule.setdefault(path[0], {}) if len(path) > 1 else rule)[path[-1]] = value
        return self._with_argument(editing.add_rule(text, rule))

    def applied_to(self, text: str, name: str) -> str:
        """Writes only what the person changed, so the rest keeps its spelling and others' changes."""
        self._check_name_is_free(text, own=name)
        changed = {self.paths[one] for one in self.changed_data if one in self.paths}
        changes = {
            path: value
            for path, value in self._values().items()
            if path in changed or path not in self.paths.values() or not self._applies(path[0])
        }
        return self._with_argument(editing.change_rule(text, name, changes))

    def _add(self, field: Field, node: Node | None) -> None:
        key, choices = field.key, list(field.choices.items())
        options: dict[str, Any] = {"label": field.label, "help_text": field.meaning}
        read = field.read(node, key) if node and field.read else None
        self.paths[key] = (key,)
        if field.shape == "boolean":
            self.fields[key] = forms.BooleanField(required=False, initial=bool(read), **options)
        elif field.shape == "choices":
            initial = sorted(read) if isinstance(read, frozenset) else field.default
            self.fields[key] = forms.MultipleChoiceField(
                choices=choices,
                required=False,
                initial=initial,
                widget=forms.CheckboxSelectMultiple,
                **options,
            )
        elif field.shape == "choice":
            family, dot, name = str(read or field.default).partition(".")
            chosen = next((one for one in field.choices if one.partition(".")[:2] == (family, dot)), "")
            self.fields[key] = forms.ChoiceField(choices=choices, initial=chosen, **options)
            if key in _NAMES:
                self._add_text(f"{key}_name", (key,), name, label=_NAMES[key][0], help_text=_NAMES[key][1])
        else:
            text = nodes.one(node, key).value if node else str(field.default)
            self._add_text(key, (key,), text, required=field.is_required, **options)

    def _add_conditions(self, key: str, node: Node | None) -> None:
        given = conditions_of(node, key) if node else {}
        for name in dict.fromkeys([*(one for one in CONDITIONS if "." not in one), *given]):
            text = (
                ", ".join(one.value for one in nodes.several(given[name][1], name)) if name in given else ""
            )
            label = name.replace("labels.", "label ").capitalize()
            self._add_text(f"{key}-{name}", (key, name), text, label=label, hint=CONDITIONS.get(name, ""))
        self._add_text(f"{key}-new_label", None, "", label="Another label", hint="customer")
        self._add_text(f"{key}-new_value", None, "", label="Its value", hint=CONDITIONS["labels.KEY"])

    def _add_text(self, name: str, path: Path | None, initial: str, hint: str = "", **options: Any) -> None:
        widget = forms.TextInput(VERBATIM | {"placeholder": hint and f"e.g. {hint}"})
        self.fields[name] = forms.CharField(initial=initial, widget=widget, **{"required": False, **options})
        if path:
            self.paths[name] = path

    def _values(self) -> "dict[Path, Value | None]":
        """None for what is left empty, or does not go with the signal."""
        data, values = self.cleaned_data, {}
        for name, path in self.paths.items():
            if path not in values:
                values[path] = self._value(name, path) if self._applies(path[0]) else None
        for group in self.groups:
            key = group.declared.key
            if label := data[f"{key}-new_label"].lower().removeprefix("labels."):
                values[key, f"labels.{label}"] = _patterns(data[f"{key}-new_value"] or "*")
        return values

    def _value(self, name: str, path: Path) -> "Value | None":
        value = self.cleaned_data[name]
        if len(path) > 1:
            return _patterns(value)
        if name in _NAMES and "." in value:
            return f"{value.partition('.')[0]}.{self.cleaned_data[f'{name}_name']}"
        return "true" if value is True else value or None

    def _applies(self, key: str) -> bool:
        signal, signals = self.cleaned_data["signal"], RULE_FIELDS[key].signals
        if key == "min_actions" and signal == "tripped_runs":
            limit: str = self.cleaned_data["limit"]
            return limit.endswith("%")
        return not signals or signal in signals

    def _is_default(self, path: Path, value: Value) -> bool:
        return len(path) == 1 and value == RULE_FIELDS[path[0]].default

    def _check_missing_inputs(self) -> None:
        data = self.cleaned_data
        missing = [f"{key}_name" for key in _NAMES if "." in data[key] and not data[f"{key}_name"]]
        keys = [group.declared.key for group in self.groups]
        missing += [
            f"{key}-new_label" for key in keys if data[f"{key}-new_value"] and not data[f"{key}-new_label"]
        ]
        if self._argument() and not data["match-action"]:
            self.add_error("match-action", "Name the tool whose argument holds the amount.")
        if self._applies("outcomes") and not data["outcomes"]:
            missing.append("outcomes")
        for name in missing:
            self.add_error(name, "This field is required.")

    def _check_name_is_free(self, text: str, own: str = "") -> None:
        """The parser would refuse it too, but by a line number, which a form does not show."""
        name = self.cleaned_data["name"]
        if any(one.name != own and one.name.lower() == name.lower() for one in parse_policy(text).rules):
            raise Invalid(f'There is already a rule named "{name}". Choose another name.', field="name")

    def _check_rule(self) -> None:
        """Writes the rule with a value on each line, so that a mistake's line names its input."""
        lines: dict[str, str | None] = {}
        names = {path: name for name, path in reversed(self.paths.items())}
        for path, value in sorted(self._values().items()):
            if value is not None:
                if len(path) > 1:
                    lines.setdefault(f"{path[0]}:", None)
                line = f"{' ' * (len(path) - 1)}{editing.as_yaml(path[-1])}: {editing.as_yaml(value)}"
                lines[f"{line} # {path[0]}"] = names.get(path, f"{path[0]}-new_label")
        mistakes, inputs = nodes.Mistakes(), list(lines.values())
        with mistakes.noted():
            if tree := read_tree("\n".join(lines)):
                read_rule(tree, UTC, mistakes, named=False)
        for mistake in mistakes:
            self.add_error(inputs[mistake.line - 1], mistake.message[:1].upper() + mistake.message[1:])

    def _argument(self) -> str:
        return str(self.cleaned_data["argument"]) if "." in self.cleaned_data["signal"] else ""

    def _with_argument(self, text: str) -> str:
        if not self._argument():
            return text
        tools = _patterns(self.cleaned_data["match-action"]) or []
        for tool in [tools] if isinstance(tools, str) else tools:
            path = ("tools", tool, "amounts", self.cleaned_data["signal_name"])
            try:
                text = editing.change_setting(text, path, self._argument())
            except Invalid as error:
                raise Invalid(error.detail, field="argument") from None
        return text


def _patterns(text: str) -> str | list[str] | None:
    parts = [part.strip().strip("\"'") for part in text.split(",") if part.strip()]
    return parts[0] if len(parts) == 1 else parts or None
