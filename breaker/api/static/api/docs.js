// Starts Swagger UI from a file, since the content security policy allows no inline script.
const reference = document.getElementById("reference");

SwaggerUIBundle({
  domNode: reference,
  url: reference.dataset.schema,
  syntaxHighlight: false,
  validatorUrl: null, // or it would send the document to swagger.io
});
