"""Settings of the console."""

CONSOLE_APPS = [
    "dashboard",  # first, so that its templates replace allauth's
    "django_htmx",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
]
CONSOLE_MIDDLEWARE = [
    "csp.middleware.CSPMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "dashboard.access.middleware.LateUpdateMiddleware",
    "dashboard.access.middleware.FullDiskMiddleware",
    "dashboard.access.errors.OutageMiddleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "dashboard.frame.context",
            ],
        },
    },
]
