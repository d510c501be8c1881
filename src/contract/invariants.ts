/** What `stockade audit` checks. Each problem that it finds names one of these. */
export type Invariant =
  /**
   * Everything paid in, less withdrawals, equals the wallets plus what offers set aside and what held and confirmed
   * orders took from them. The public `users:<id>` keys match the users.
   */
  | 'money'
  /**
   * `held`, `sold` and `revenue` match the sale's orders, and `held + sold` is within `stock`. A cancellation that has
   * finished left nothing held or waiting.
   */
  | 'sales'
  /** `held` and `sold` match the orders of its sales, and are within `stock`. */
  | 'quotas'
  /**
   * Each is free, or held or sold for the one order that says so. The indexes, the rows and their runs, and the quota's
   * `stock`, match the seats.
   */
  | 'seats'
  /**
   * The uses of each voucher and promotion match their orders, and are within the loosest caps that it ever had. None
   * is lost.
   */
  | 'vouchers'
  /**
   * Each waiting order is in its place in the list, which has no others. The sale's counts, its quotas and its deadline
   * agree.
   */
  | 'waiting'
  /**
   * Each order agrees with its sales' prices and its discount, has the codes and seats that it is due, and is in the
   * lists of its user and its sales. Any other order that a list names was pruned.
   */
  | 'orders'
  /**
   * What has been given back on a charge, and what could still be, add up to what was paid, over all the orders that
   * were split from its order. Once orders were pruned, to no more.
   */
  | 'payments'
  /**
   * Each user's used allowance matches their orders, and is within the loosest limit that the sale, campaign or
   * promotion ever had.
   */
  | 'limits'
  /** The index of deadlines, and each user's held funds, match the held orders, listings and offers. */
  | 'holds'
  /**
   * Each item's copies equal those granted less those revoked. The public inventories and market, and the indexes,
   * match the items. A frozen user has no listing, once freezing has finished.
   */
  | 'items'
  /** Each asset's supply equals what wallets, offers and orders hold of it, and as many are stored as were created. */
  | 'assets'
  /**
   * No book is crossed. Each book, and its totals by price, match the open offers. A frozen user has none, once
   * freezing has finished.
   */
  | 'offers'
  /**
   * A sale's codes match its `stock`, and the issued ones its `sold`. Every unissued code is in line to be issued.
   * Every code of an order was issued, and to that order alone.
   */
  | 'codes'
  /**
   * No event is missing between the last one pruned and the latest, which is the one that the head names. Each event
   * has its order, and each order is as its last event left it. Users' histories match the events.
   */
  | 'journal'
  /**
   * Each row and timer belongs to a plug-in that the shop has had. A row fits its table's stored schema, but for
   * patterns, formats and refinements, and its index entries follow from its fields. Rows that a new version has yet to
   * rewrite, or could not, are excused.
   */
  | 'plugins'
  /**
   * Every key has its type, every row and event can be read, and every pruned or archived id is remembered. A balance
   * can be read only if it is a whole number from 0 to 2^53-1.
   */
  | 'storage';
