/** For a FROM clause: the numbers `i` from 1 up. */
export const numbers = (count: number) =>
  `JSON_TABLE(CONCAT('[', REPEAT('0,', ${count - 1}), '0]'), '$[*]' COLUMNS (i FOR ORDINALITY)) AS numbers`;
