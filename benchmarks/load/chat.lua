-- 200 agents call a model, in runs of 20 calls. No two bodies are alike.
-- Arguments: a token, a prefix that makes this round's run ids new, and a file with a body that holds "NUMBER".
local token, prefix, before, after
local calls = 0

function init(args)
  token, prefix = args[1], args[2]
  before, after = io.open(args[3]):read("*a"):match("^(.*)NUMBER(.*)$")
end

function request()
  calls = calls + 1
  local agent = "agent-" .. calls % 200
  local headers = {
    ["Authorization"] = "Bearer " .. token,
    ["Content-Type"] = "application/json",
    ["Breaker-Agent"] = agent,
    ["Breaker-Run"] = prefix .. "-" .. agent .. "-" .. math.floor(calls / (200 * 20)),
  }
  return wrk.format("POST", nil, headers, before .. prefix .. calls .. after)
end

-- A stream that ends in an error still has the status 200.
function response(_, _, body)
  if not body:find('"stop"', 1, true) then
    print(body:sub(-500))
    os.exit(1)
  end
end
