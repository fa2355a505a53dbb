// An agent on OpenAI's Node SDK, which takes its base URL and its key from the environment.
const OpenAI = require("openai");

const read = { name: "read", parameters: { type: "object" }, function: () => "the file's text" };

new OpenAI().chat.completions
  .runTools({
    model: "m-1",
    stream: true,
    messages: [{ role: "user", content: "Hello" }],
    tools: [{ type: "function", function: read }],
  })
  .finalContent()
  .then((text) => process.stdout.write(text));
