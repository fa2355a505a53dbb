from django.urls import path

from dashboard.channels import views

urlpatterns = [
    path("", views.page, name="channels"),
    path("<int:channel_id>/test/", views.send, name="channel_test"),
    path("<int:channel_id>/delete/", views.delete, name="channel_delete"),
]
