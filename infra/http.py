from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

# What a middleware is given, and what it returns.
Handler = Callable[[HttpRequest], HttpResponse]
