// Calls to the sidecar's own API.

export async function request(method, path, { params = {}, body } = {}) {
  const headers = { "X-Sidecar-Token": sessionStorage.getItem("token") ?? "" };
  if (body) headers["Content-Type"] = "application/json";
  const url = `/_sidecar/${path}?${new URLSearchParams(params)}`;
  const reply = await fetch(url, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error("the sidecar does not answer: check that it is running, then try again");
  });
  if (reply.ok) return reply;
  const failure = await reply.json().catch(() => null);
  throw Object.assign(new Error(failure?.error?.reason ?? `HTTP ${reply.status}`), { status: reply.status });
}

export const call = async (method, path, options) => (await request(method, path, options)).json();
export const get = (path, params) => call("GET", path, { params });

export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

// A first word such as a file's name keeps its case.
export function sentence(message) {
  const text = message.replace(/^\p{Ll}+ /u, (word) => word[0].toUpperCase() + word.slice(1));
  return /[.?]$/.test(text) ? text : `${text}.`;
}

export async function download(path, name, params) {
  const href = URL.createObjectURL(await (await request("GET", path, { params })).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
}
