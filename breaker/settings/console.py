"""Settings of the console."""

CONSOLE_APPS = ["django_htmx"]
CONSOLE_MIDDLEWARE = ["django_htmx.middleware.HtmxMiddleware"]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]
