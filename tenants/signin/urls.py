"""The pages under /accounts/."""

from allauth.mfa.base import views as mfa
from allauth.mfa.recovery_codes.views import download_recovery_codes, generate_recovery_codes
from allauth.mfa.totp.views import deactivate_totp
from django.urls import include, path, re_path
from django.views.defaults import page_not_found

from tenants.signin import passkeys, recovery_codes, single_sign_on, totp

urlpatterns = [
    # Memberships follow the e-mail address, so nobody may give their account another one.
    re_path(r"^(?:email|confirm-email)/", page_not_found, {"exception": None}),
    path("", include("allauth.account.urls")),
    path("2fa/", mfa.index, name="mfa_index"),
    path("2fa/authenticate/", passkeys.SecondStep.as_view(), name="mfa_authenticate"),
    path("2fa/reauthenticate/", mfa.reauthenticate, name="mfa_reauthenticate"),
    path("2fa/totp/activate/", totp.Activate.as_view(), name="mfa_activate_totp"),
    path("2fa/totp/deactivate/", deactivate_totp, name="mfa_deactivate_totp"),
    path("2fa/recovery-codes/", recovery_codes.Show.as_view(), name="mfa_view_recovery_codes"),
    path("2fa/recovery-codes/generate/", generate_recovery_codes, name="mfa_generate_recovery_codes"),
    path("2fa/recovery-codes/download/", download_recovery_codes, name="mfa_download_recovery_codes"),
    path("2fa/webauthn/add/", passkeys.Add.as_view(), name="mfa_add_webauthn"),
    path("2fa/webauthn/keys/<int:pk>/remove/", passkeys.Remove.as_view(), name="mfa_remove_webauthn"),
    path("2fa/webauthn/login/", passkeys.SignIn.as_view(), name="mfa_login_webauthn"),
    path("2fa/webauthn/reauthenticate/", passkeys.Confirm.as_view(), name="mfa_reauthenticate_webauthn"),
    path("oidc/required/", single_sign_on.required, name="sso_required"),
    path("oidc/link/<slug:uidb36>/<slug:key>/", single_sign_on.link, name="link_identity"),
    path("oidc/<slug:provider_id>/login/", single_sign_on.login, name="openid_connect_login"),
    path("oidc/<slug:provider_id>/login/callback/", single_sign_on.callback, name="openid_connect_callback"),
]
