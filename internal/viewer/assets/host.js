// The view's side of the MCP Apps protocol: JSON-RPC over postMessage.

const META_KEY = "dbcli-mcp/result";

/** @typedef {{theme?: string, styles?: {variables?: Record<string, string>}}} HostContext */
/** @typedef {{isError?: boolean, content?: {text?: string}[], _meta?: Record<string, ResultData>}} ToolResult */
/** @typedef {HostContext & ToolResult & {arguments?: object, hostContext?: HostContext}} Payload */
/** @typedef {{jsonrpc?: string, id?: number | string, method?: string, params?: Payload, result?: Payload, error?: {message: string}}} Message */

/**
 * @param {(data: ResultData) => void} showData
 * @param {(text: string) => void} showMessage
 */
async function connectToHost(showData, showMessage) {
  /** @type {Map<number | string | undefined, (response: Message) => void>} */
  const pendingRequests = new Map();
  /** @type {object | undefined} */
  let toolArguments;
  /** @type {(message: object) => void} */
  const sendMessage = (message) => window.parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  /** @type {(method: string, params: object) => Promise<Message>} */
  const sendRequest = (method, params) => new Promise((resolve) => {
    const id = pendingRequests.size + 1;
    pendingRequests.set(id, resolve);
    sendMessage({ id, method, params });
  });

  /** @param {ToolResult} result */
  async function handleToolResult(result) {
    // Some hosts drop _meta from the notification, but keep it for a call that the view makes.
    if (!result._meta?.[META_KEY] && !result.isError && toolArguments) {
      const response = await sendRequest("tools/call", { name: "showResult", arguments: toolArguments });
      result = response.result ?? { content: [{ text: response.error?.message }] };
    }
    const data = result._meta?.[META_KEY];
    if (data) {
      showData(data);
    } else {
      showMessage(result.content?.[0]?.text ?? "The host sent no result.");
    }
  }

  window.addEventListener("message", (/** @type {MessageEvent<Message | null>} */ { source, data: message }) => {
    if (source !== window.parent || message?.jsonrpc !== "2.0") {
      return;
    }
    const { id, method, params = {} } = message;
    switch (method) {
      case undefined: pendingRequests.get(id)?.(message); break;
      case "ui/notifications/tool-input": toolArguments = params.arguments; break;
      case "ui/notifications/tool-result": handleToolResult(params); break;
      case "ui/notifications/tool-cancelled": showMessage("The query was cancelled."); break;
      case "ui/notifications/host-context-changed": applyHostContext(params); break;
      case "ping":
      case "ui/resource-teardown": sendMessage({ id, result: {} }); break;
      default:
        if (id !== undefined) {
          sendMessage({ id, error: { code: -32601, message: `Method not found: ${method}` } });
        }
    }
  });

  const { result } = await sendRequest("ui/initialize", {
    appInfo: { name: "dbcli-mcp", version: "1" },
    appCapabilities: {},
    protocolVersion: "2026-01-26",
  });
  applyHostContext(result?.hostContext ?? {});
  sendMessage({ method: "ui/notifications/initialized" });
  new ResizeObserver(() => {
    sendMessage({ method: "ui/notifications/size-changed", params: { height: Math.ceil(document.body.getBoundingClientRect().height) } });
  }).observe(document.body);
}

/** @param {HostContext} context */
function applyHostContext({ theme, styles }) {
  const { style } = document.documentElement;
  if (theme) {
    style.colorScheme = theme;
  }
  for (const [name, value] of Object.entries(styles?.variables ?? {})) {
    if (name.startsWith("--")) {
      style.setProperty(name, value);
    }
  }
}
