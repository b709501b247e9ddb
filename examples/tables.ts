// Made by `tailrace types`. Run it again after a migration.
export interface Tables {
  "shop.customers": {
    id: number;
    tenant: number;
    name: string;
  };
  "shop.orders": {
    id: number;
    tenant: number;
    customer_id: number;
    status: "placed" | "paid" | "shipped" | "";
    gift: number;
    total: string;
    items: unknown;
    placed_at: string;
  };
  "shop.products": {
    id: number;
    name: string;
    price: string;
    stock: number;
  };
}
