// The report is fetched rather than linked, because a link cannot carry the token's header.
import { request, sentence } from "./api.js";

const notice = document.querySelector("#notice");
const frame = document.querySelector("iframe");

try {
  frame.src = URL.createObjectURL(await (await request("GET", "report")).blob());
  frame.hidden = false;
  notice.hidden = true;
} catch (error) {
  notice.textContent = error.status === 401 ? "Give the token on the search page first." : sentence(error.message);
}
