//! The rules for finding capacity: what to ask Google, and what its answers mean. Nothing here
//! makes a call; `workflow/search` does the asking.
//!
//! *Advice* is Google's API that says where and when hardware can be had. *Calendar mode* sells
//! hardware for a *window*, which has a fixed start and end. A *model* is a machine type or a TPU
//! version, and a *count* (or *size*) is a number of its VMs or chips. The *cap* is the most that a
//! purchase may cost. A *run* is the time for which the user holds the hardware, in one window or
//! in several, which are its *parts*.
//!
//! | Word | Meaning | In |
//! |---|---|---|
//! | Need | What the user wants of calendar mode: hardware, time, dates and places | [`need`] |
//! | Alternative | One of the models that would meet a need, with its counts | [`need`] |
//! | Given price | A price from `--hourly-price` | [`prices`] |
//! | Survey | The questions that are put to advice about a need | [`survey`] |
//! | Market | What a survey has learnt of each alternative in each place | [`market`] |
//! | Stretch | A time throughout which some count is free in one zone | [`market`] |
//! | Offer | A window or a stretch, with its zone, hardware and price | [`offer`] |
//! | Planner | The search for the best run within the stretches | [`planner`] |
//! | Placement | One way to place Spot or Flex-start VMs in a region | [`spot`] |
//! | Demand | Hardware for some time, by any way of buying it | [`demand`] |
//! | Lineup | One way to make up the hardware of a demand | [`demand`] |
//! | Headroom | What is known of whether quota lets some VMs start | [`quota`] |
//! | Assumption | What gcap expects of Google, though no page promises it | [`assumptions`] |

pub mod assumptions;
pub mod demand;
pub mod market;
pub mod need;
pub mod offer;
pub mod planner;
pub mod prices;
pub mod quota;
pub mod spot;
pub mod survey;
