import { SignJWT } from "jose";

export const JWT_SECRET = "a-secret-of-more-than-thirty-two-characters";

export const mint = (claims: object, seconds = 3600) =>
  new SignJWT({ tables: ["shop.*"], ...claims })
    .setProtectedHeader({ alg: "HS256" })
    .setExpirationTime(Math.ceil(Date.now() / 1000) + seconds)
    .sign(Buffer.from(JWT_SECRET));
