"""Reads a page's forms, and fills them in as a browser would."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urldefrag, urljoin


@dataclass
class Form:
    attributes: dict
    values: dict = field(default_factory=dict)
    has_line_field: bool = False  # one in which Enter sends the form
    ignores_enter: bool = False


@dataclass
class Button:
    attributes: dict
    form: Form | None
    text: str = ""
    action: str = ""

    def fields(self, **typed):
        own = {self.attributes["name"]: self.attributes["value"]} if "name" in self.attributes else {}
        return self.form.values | typed | own


class Page(HTMLParser):
    """`buttons` are those that post a form, and `links` the addresses that the page leads to."""

    def __init__(self, path, html):
        super().__init__()
        self.links, self._buttons, self._by_id = [], [], {}
        self._form = self._button = self._select = self._textarea = None
        self.feed(html)
        self.links = [urldefrag(urljoin(path, link)).url for link in self.links]
        for one in self._buttons:
            one.form, one.text = (
                self._by_id.get(one.attributes.get("form"), one.form),
                " ".join(one.text.split()),
            )
        self.buttons = [
            one for one in self._buttons if one.form and one.form.attributes.get("method") == "post"
        ]
        for one in self.buttons:
            action = one.attributes.get("formaction") or one.form.attributes.get("action", "")
            one.action = urldefrag(urljoin(path, action)).url

    def button(self, text):
        found = [one for one in self.buttons if one.text.startswith(text)]
        assert found, f"No {text!r} among {[one.text for one in self.buttons]}"
        return found[0]

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        if tag == "a":
            self.links.append(attributes.get("href", ""))
        elif tag == "form":
            self._form = self._by_id[attributes.get("id", "")] = Form(attributes)
        elif tag == "button" and attributes.get("type", "submit") == "submit":
            self._button = Button(attributes, self._form)
            self._buttons.append(self._button)
        elif self._form:
            self._read_field(tag, attributes)

    def handle_data(self, data):
        if self._button:
            self._button.text += data
        elif self._textarea:
            self._form.values[self._textarea] += data.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag in ("form", "button", "select", "textarea"):
            setattr(self, f"_{tag}", None)

    def _read_field(self, tag, attributes):
        form, name, kind = self._form, attributes.get("name"), attributes.get("type")
        if tag == "select":
            self._select = name
        elif tag == "option" and ("selected" in attributes or self._select not in form.values):
            form.values[self._select] = attributes["value"]
        elif tag == "textarea":
            self._textarea, form.values[name] = name, ""
        elif tag == "input" and kind == "submit":
            form.ignores_enter = attributes.get("formmethod") == "dialog" and all(
                one.form is not form for one in self._buttons
            )
        elif tag == "input" and name:
            form.has_line_field |= kind != "hidden"
            if kind not in ("checkbox", "radio"):
                form.values[name] = attributes.get("value", "")
            elif "checked" in attributes:
                form.values.setdefault(name, []).append(attributes.get("value", "on"))
