import { useShop } from "../consumers/shop.ts";
import { ADMIN, TOKEN, useBrowser } from "./browser.ts";
import { testEssentials } from "./essentials.ts";

testEssentials(useShop({ token: TOKEN, "admin-token": ADMIN }), useBrowser("firefox"));
