export const offers = [];
